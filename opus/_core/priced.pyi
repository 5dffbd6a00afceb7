from opus._core.scorers import Scorer

class Priced(Scorer):
    def __init__(self, own: Scorer, cost: float) -> None: ...
