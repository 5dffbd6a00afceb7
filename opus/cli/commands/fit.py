"""Learn to predict a table's label, be it classes or numbers; print the model and save it.

examples:
  opus fit customers.csv --label churned -o model.json
  opus fit visits.csv --label readmitted --groups patient -o model.json
  opus fit claims.csv --learner cover --max-rules 5 -o model.json
  opus fit claims.csv --label fraud --learner alerts --budget 0.02 --amount claimed -o model.json
  opus fit houses.csv --label price --max-conditions 30 --slopes -o model.json
  opus fit customers.csv --learner multitree -o forest.json
"""

import argparse

from opus.cli import arguments, learners, workers
from opus.cli.console import Console
from opus.cli.outputs import check_output

SUMMARY = "learn a scorecard, a list of rules, alerts or a tree ensemble, and save it"
USAGE = "FILE [--label COLUMN] [--learner NAME] -o MODEL.json [flags]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL.json", help="where to save the model")
    arguments.add_columns(parser)
    learners.add_arguments(parser)
    workers.add_arguments(parser)
    arguments.add_reading(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    from opus.cli import dataset, predictor

    check_output(args.output, args.file)
    data = dataset.load(args, console)
    learner = learners.choose(args, data, console)
    X, groups = learners.groups(args, data, console)
    with workers.workers(args, console) as n_jobs:
        model = learner.fit(
            X, learners.labels(data), data.weights, groups, n_jobs=n_jobs, progress=args.progress
        )
    predictor.save(model, data.reading, args.output)
    console.result(str(model))
    console.say(f"Saved {args.output}. 'opus evaluate' estimates the accuracy on new rows.")
