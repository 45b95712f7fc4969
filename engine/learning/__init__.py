"""The training loop, augmentation, devices and model cards."""
