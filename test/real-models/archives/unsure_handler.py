from digits_handler import DigitClassifier


class Unsure(DigitClassifier):
    """No sample is this unsure."""

    def postprocess(self, data):
        scores, classes = data.softmax(1).max(1)
        return [int(c) if s >= 0.12 else "unsure" for s, c in zip(scores, classes, strict=True)]
