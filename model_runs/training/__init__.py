"""Training with GRPO. Only `grpo`, `trainers` and `warm_up` import torch and TRL."""
