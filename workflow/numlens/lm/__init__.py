"""Language models: token ids in, NumPy and text out. The only package that imports torch."""

from numlens.lm.loading import load_model
from numlens.lm.model import LanguageModel
from numlens.lm.requests import Edit, Reply, Request

__all__ = ["Edit", "LanguageModel", "Reply", "Request", "load_model"]
