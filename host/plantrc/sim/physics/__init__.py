"""The chamber, plant and instruments behind the virtual board. See docs/simulation-model.md."""
