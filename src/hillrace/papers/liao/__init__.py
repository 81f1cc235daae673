"""Liao, Molina and Stützle (2015), "Performance evaluation of automatically tuned continuous optimizers on different
benchmark sets", Applied Soft Computing 27.
"""
