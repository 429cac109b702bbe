# With --sdm conda the jobs run here. These are mlp's dependencies; its own code comes with the job.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - pip
  - pip:
      - chardet>=7.8
      - clevercsv>=0.8
      - filelock>=3.16
      - jinja2>=3.1
      - llvmlite>=0.50
      - liac-arff>=2.5
      - matplotlib>=3.10
      - mlflow>=3.19,<4
      - numba>=0.68
      - numpy>=2.4
      - pandas>=3.1
      - pooch>=1.8
      - psutil>=6
      - pyarrow>=20
      - pydantic>=2.12
      - python-calamine>=0.12
      - requests>=2.32
      - ruamel.yaml>=0.18
      - scikit-learn>=1.7
      - scipy>=1.15
      - seaborn>=0.13
      - threadpoolctl>=3.5
      - tqdm>=4.66
