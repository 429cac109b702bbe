# Jobs run in the Python that runs Snakemake, where mlp is installed: the Snakefile itself
# imports it. With --sdm conda this environment only supplies the shell around them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
