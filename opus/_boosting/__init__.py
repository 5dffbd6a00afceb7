"""The parts of RuleBoostClassifier and RuleBoostRegressor."""
