"""The learner behind `AlertClassifier`: gains from a sum of rules, then rules that cover the most gain."""
