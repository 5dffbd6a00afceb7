import inspect
import io
import itertools
import json
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

import opus as library
from opus import Condition
from opus.conditions import cover_of

pytestmark = pytest.mark.usefixtures("people")


def rules_of(run):
    assert run.status == 0, run.err
    return json.loads(run.out)["rules"]


def test_no_flags(opus):
    status, out, err = opus("search people.csv")
    assert status == 0
    assert "Best 10 rules" in out
    assert "no rule of up to 4 conditions" in out
    assert "label: buys (the last column" in err
    assert "numbers: age, visits, spend\n  categories: zone" in err


def test_every_argument_of_search_has_a_flag(opus):
    flags = opus("search --help").out.replace("-", "_")
    names = set(inspect.signature(library.search).parameters) - {"X", "y"}
    assert [name for name in names if f"__{name}" not in flags] == []


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("--top-k 3 --keep all --max-length 2", {"top_k": 3, "keep": "all", "max_length": 2}),
        ("--top-k 4 --max-bins 3", {"top_k": 4, "max_overlap": 0.5, "max_bins": 3}),
        ("--top-k 1 --m 50", {"objective": library.MEstimate(m=50)}),
        ("--top-k 1 --objective f_beta --beta 0.2", {"objective": library.FBeta(beta=0.2)}),
        ("--top-k 1 --objective lift --min-support 0.5", {"objective": "lift", "min_support": 0.5}),
        ("--top-k 1 --require 'visits > 1'", {"require": ["visits > 1"]}),
        ("--top-k 1 --directions 'age<='", {"directions": {"age": "<="}}),
        ("--top-k 1 --exclude age,visits", {"exclude": ["age", "visits"]}),
        ("--top-k 1 --categorical 0 --conditions equal", {"categorical": ["age"], "conditions": "equal"}),
        (
            "--ties --objective precision --max-length 2",
            {"ties": True, "objective": "precision", "max_length": 2},
        ),
        ("--top-k 1 --permutations 9 --random-state 3", {"permutations": 9, "random_state": 3}),
        ("--strategy best_first --pruning optimistic", {"strategy": "best_first", "pruning": ["optimistic"]}),
    ],
)
def test_flags_give_the_library_s_answer(opus, people, flags, arguments):
    expected = library.search(people.iloc[:, :-1], people["buys"], target="yes", **arguments)
    found = rules_of(opus(f"search people.csv --target yes --format json {flags}"))
    assert found == json.loads(expected.to_json())["rules"] != []


def test_a_weights_column_equals_repeated_rows(opus, people):
    people.loc[people.index.repeat(people["visits"])].drop(columns="visits").to_csv("long.csv", index=False)
    weighted = rules_of(opus("search people.csv --weights visits --top-k 2 --format json"))
    repeated = rules_of(opus("search long.csv --top-k 2 --format json"))
    assert [(r["rule"], r["pos"]) for r in weighted] == [(r["rule"], r["pos"]) for r in repeated]


def test_a_numeric_label_gets_mean_shift(opus):
    run = opus("search people.csv --label spend --exclude buys --format json")
    assert "high mean" in run.err
    assert rules_of(run)[0]["rule"] == "age > 40 and zone = 007"
    low = rules_of(opus("search people.csv --label spend --shift down --format json"))[0]
    assert low["mean"] < low["overall_mean"]


@pytest.mark.parametrize(("flags", "target"), [("--target YES", "yes"), ("--label visits --target 2.0", 2)])
def test_the_target_is_found_as_people_type_it(opus, flags, target):
    assert rules_of(opus(f"search people.csv --top-k 1 --format json {flags}"))[0]["target"] == target


def test_csv_sql_and_plot(opus, people):
    command = "search people.csv --target yes --top-k 1"
    run = opus(f"{command} --format csv --plot rules.png")
    assert pd.read_csv(io.StringIO(run.out))["pos"].tolist() == [sum(people["buys"] == "yes")]
    assert "Proved" in run.err
    assert Path("rules.png").read_bytes().startswith(b"\x89PNG")
    database = sqlite3.connect(":memory:")
    people.to_sql("people", database)
    covered = database.execute(
        f"SELECT {opus(f'{command} --format sql --dialect sqlite').out} FROM people"
    ).fetchall()
    database.close()
    assert [row == (1,) for row in covered] == (people["buys"] == "yes").tolist()


def test_a_limit_is_reported_as_unproved(opus):
    status, out, _ = opus("search people.csv --max-states 3")
    assert status == 0
    assert "Not proved" in out


def test_a_constant_label_is_pointed_out(opus, people):
    people.assign(remarks="checked").to_csv("a.csv", index=False)
    assert "the label 'remarks' is the same in every row" in opus("search a.csv").err


def test_a_declared_label_is_used(opus):
    Path("a.tab").write_text("kind\tsize\nd\tc\nclass\t\nbig\t9\nsmall\t1\n")
    assert "label: kind (as the file declares)" in opus("search a.tab").err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--target maybe", "--target 'maybe' does not occur in the label 'buys', which holds 'no', 'yes'"),
        ("--label cost", "--label: there is no column 'cost'; the columns are 'age', "),
        ("--exclude cost", "no column 'cost'"),
        ("--exclude age,zone,visits,spend", "no column to use"),
        ("--objective best", "--objective: invalid choice"),
        ("--objective mean_shift", "numeric"),
        ("--objective lift --beta 2", "--beta goes with --objective f_beta"),
        ("--label spend --objective wracc", "needs classes"),
        ("--max-length long", "--max-length: expected a whole number"),
        ("--max-overlap 2", "--max-overlap"),
        ("--min-support -1", "--min-support"),
        ("--time-limit -1", "--time-limit"),
        ("--n-jobs 0", "--n-jobs"),
        ("--scheduler ''", "--scheduler needs a host and a port"),
        ("--weights zone", "--weights must be numeric"),
        ("--pruning clever", "clever"),
        ("--require 'cost > 3'", "cost"),
        ("--decimal x", "--decimal must be"),
        ("--plot rules.txt", "--plot"),
        ("--top 3", "unrecognized"),
    ],
)
def test_mistakes(refusal, flags, words):
    assert words in refusal(f"search people.csv {flags}")


def test_mistakes_in_the_file_name_the_flag_that_settles_them(opus, refusal):
    assert "absent.csv: No such file" in refusal("search absent.csv")
    Path("a.csv").write_text("day,y\n01/02/2024,a\n03/04/2024,b\n05/06/2024,\n")
    assert "--date-order dmy" in refusal("search a.csv")
    assert "data row 3; --drop-unlabelled" in refusal("search a.csv --date-order dmy")
    assert "day <= 2024-0" in opus("search a.csv --date-order dmy --drop-unlabelled").out
    assert "holds dates" in refusal("search a.csv --date-order dmy --label day")


def test_webb_s_wisconsin_rule(opus, data):
    flags = "--target malignant --objective max_consistent --conditions not_equal --categorical all"
    run = opus(f"search {data.path('webb', 'wisconsin')} {flags} --max-length none --format json")
    assert [(rule["pos"], rule["neg"], rule["optimal"]) for rule in rules_of(run)] == [(159, 0, True)]


def test_mushroom_s_top_ten_are_different_findings(opus, data):
    X, _ = data.load("webb", "mushroom")
    rules = rules_of(opus(f"search {data.path('webb', 'mushroom')} --max-length 3 --format json"))
    covers = [cover_of([Condition._from_dict(c) for c in rule["conditions"]], X) for rule in rules]
    assert len(covers) == 10
    assert max((a & b).sum() / (a | b).sum() for a, b in itertools.combinations(covers, 2)) <= 0.5
