"""The shipped model: how it is built, and how it does on real fraud that it was not trained on."""
