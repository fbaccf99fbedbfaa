"""The conditions that an experiment can simulate. `preprocessing` applies them."""

NOISE_SNR_DB = 10
CONDITION_TITLES = {"clean": "Clean", "noisy": f"Noise at {NOISE_SNR_DB} dB", "phone": "Phone line"}
