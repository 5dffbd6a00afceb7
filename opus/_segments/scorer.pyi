from opus._core.scorers import Scorer

class SegmentScorer(Scorer):
    def __init__(
        self,
        counted: bool,
        up: float,
        down: float,
        keep: float,
        cost: float,
        refund: float,
        most: float,
        floor: float,
        margin: float,
    ) -> None: ...
