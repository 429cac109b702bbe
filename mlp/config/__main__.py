"""Print the study's JSON schema."""

import json

from mlp.config.study import Study

print(json.dumps(Study.model_json_schema(), indent=1))
