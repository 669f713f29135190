"""Training with GRPO. Only `trainers` imports torch and TRL."""
