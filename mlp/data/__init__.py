"""From a source to checked, split and scaled rows."""
