from markovkit.matrix.sparse import transpose

__all__ = ["transpose"]
