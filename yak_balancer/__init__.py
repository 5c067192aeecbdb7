"""YAK, the balancer. Each second it reads the cluster's heat and asks a list of rules what to do.

It is an ordinary client of Sherpa, and keeps nothing that it could not do without after a restart.
"""
