"""Fine-tuning and pretraining, on the windows and memory that serving reads."""
