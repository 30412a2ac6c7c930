"""The methods of two papers, each an option of `rejoinder build`. docs/papers.md measures them.

Pandelea et al., Toward hardware-aware deep-learning-based dialogue systems, 2021.
Li et al., Deep hybrid networks based response selection for multi-turn dialogue systems.

Equation numbers are those of Li et al. in hybrid_network.py, and of Pandelea et al. elsewhere.
"""
