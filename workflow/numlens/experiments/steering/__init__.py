"""Activation steering: whether adding a direction to a hidden state moves the answered value."""
