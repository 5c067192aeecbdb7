"""`sherpa serve` and `sherpa deployment`: a cluster on many machines."""
