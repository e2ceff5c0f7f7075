"""Operations on long arrays and on lists that lie end to end in them, on all of PyTorch's threads."""
