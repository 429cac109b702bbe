"""What would mislead a model or its verdict. No check that looks at the target sees test rows."""
