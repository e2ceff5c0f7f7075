# conda env create -f environment.yml
# DGL and PyTorch come from pip: conda's DGL would hold PyTorch back at 2.3.
name: owleye
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - c-compiler
  - pip
  - pip:
      - --constraint constraints.txt
      - .
