"""The experiments of the OwlEye paper, each as a configuration of the library. See docs/results.md."""
