"""Model files with rates, rewards and variables: DRN, and .tra with the files beside it."""

import gzip
from fractions import Fraction as F

import numpy as np
import pytest

from markovkit import Chain, InputError
from markovkit.chains import Reward
from markovkit.formats import read_chain, to_latex, write_chain

# One model in three forms. State 0 is left after a mean time 1/4, for 2 with chance 1/4, and 1
# returns after 1/2. So there are 4 visits to 0 and 3 to 1: time 5/2, and cost 3·1 + 3·5 = 18.
DRN = """// Exported by storm
@type: CTMC
@value_type: double
@parameters

@reward_models
cost idle
@nr_states
3
@nr_choices
3
@model
state 0 !4 [3, 0] init "(n > 0)"
//[n=1]
\taction 0 [0, 0]
\t\t1 : 3
\t\t2 : 1
state 1 !2 [0, 1/2] "(n > 0)"
\taction back [5, 0]
\t\t0 : 2e0
state 2 !1 [0, 0] goal
\taction 0 [0, 0]
\t\t2 : 1
"""
PRISM = {
    "m.tra": "# Transitions (CTMC)\n3 3\n- 0 1\n0 1 3 go\n0 2 1\n1 0 2\n",
    "m.lab": '# Labels\n0="init" 1="deadlock" 2="goal"\n0: 0\n2: 1 2\n',
    "m.sta": "# States\n(n,up)\n0:(1,true)\n2:(-1,false)\n1:(2,false)\n",
    "m1.srew": '# Reward structure "cost"\n# State rewards\n3 1\n0 3\n',
    "m1.trew": '# Reward structure "cost"\n# Transition rewards\n3 1\n1 0 5\n',
    "m2.srew": "3 1\n1 0.5\n",
}
STORM = {
    "m.tra": "ctmc\n0 1 3\n0 2 1\n1 0 2\n",
    "m.lab": "#DECLARATION\ninit goal\n#END\n0 init\n2 goal\n",
    "m.cost.state.rew": "0 3\n",
    "m.cost.trans.rew": "1 0 5\n",
}


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        for name, text in files.items():
            data = text.encode()
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return read_chain(tmp_path / next(iter(files)), **options)

    return read


@pytest.mark.parametrize("files", [{"m.drn": DRN}, PRISM, STORM], ids=["drn", "prism", "storm"])
@pytest.mark.parametrize(("ending", "newline"), [("", "\n"), (".gz", " \r\n")])
def test_one_model_in_each_form(read, files, ending, newline):
    chain = read({name + ending: text.replace("\n", newline) for name, text in files.items()})
    assert chain.hitting_time("goal", "init", exact=True) == F(5, 2)
    assert chain.expected_reward("cost", "goal", "init", exact=True) == 18


def test_conditions_on_variables_and_on_storms_labels(read):
    assert read({"m.drn": DRN}).mask("!(n>0)").tolist() == [False, False, True]
    chain = read(PRISM)
    assert chain.hitting_probability("n=2 & !up", "init", avoid="n<0", exact=True) == F(3, 4)
    assert chain.expected_reward("reward2", "goal", "init", exact=True) == F(3, 4)


def test_variables_in_the_comments_of_a_drn_file(read):
    text = DRN.replace("[n=1]", "[\t& x=-1]").replace("\taction back", "//[!up & x=0]\naction back")
    chain = read({"m.drn": text.replace("goal\n", "goal\n//[up\t& x=1]\n")})
    assert chain.mask("up & x<1").tolist() == [True, False, False]


def test_initial_states_need_no_labels(read):
    assert read({"m.tra": "2 1\n- 1 1\n1 0 1\n"}).labels == {"init": {1}}


def test_a_reward_with_no_name(read):
    text = "@type: DTMC\n@reward_models\n \n@nr_states\n1\n@model\nstate 0 [7]\naction 0 [1]\n0 : 1"
    assert read({"m.drn": text}).average_reward("reward", 0, exact=True) == 8


def test_rates_that_are_not_declared_are_never_to_be_normalized(read):
    files = {"m.tra": "2 2\n0 1 2\n1 0 6\n"}
    with pytest.raises(InputError, match="--rates") as refusal:
        read(files)
    assert "normali" not in str(refusal.value)
    assert read(files, rates=True).stationary_distribution(exact=True)[0] == F(3, 4)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"m.tra": "dtmc\n0 1 1\n"}, {"rates": True}, "holds probabilities"),
        ({"m.tra": "dtmc\n0 1 2\n"}, {}, "sums to 2, not 1$"),
        (STORM, {"normalize": True}, "holds rates"),
        ({"m.drn": DRN}, {"transpose": True}, "no transpose"),
    ],
)
def test_options_that_contradict_the_file(read, files, options, message):
    with pytest.raises(InputError, match=message):
        read(files, **options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CTMC", "MDP", "Markov decision process"),
        ("CTMC", "Markov Automaton", "Markov automaton"),
        ("CTMC", "DTMC", "sums to 4"),
        ("double", "double-interval", "intervals"),
        ("@parameters\n", "@parameters\np q", "parametric"),
        ("choices\n3", "choices\n4", "no choices"),
        ("\t\t2 : 1\nstate 1", "action 1\n2 : 1\nstate 1", "line 17 is 'action 1'"),
        ("\t\t2 : 1\nstate 1", "state 1", "sum to 3, but its total is 4"),
        ("!4", "!4.00001000", "its total is 4.00001"),
        ("!4", "", "total rate"),
        ("state 1", "state 2", "should be state 1"),
        ("0 : 2e0", "3 : 2", "names state '3'"),
        ("0 : 2e0", "0 : 3\n1 : -1", "negative"),
        ("[5, 0]", "[5]", "state 1 has the rewards"),
        ("[5, 0]", "[5, 0", "state 1 has the rewards"),
        ("[5, 0]", "[x, 0]", "a reward of state 1"),
        ("[3, 0]", "[3, 0", "state 0 has the rewards"),
        ("cost idle", "cost cost", "one name"),
    ],
)
def test_faults_in_drn(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read({"m.drn": DRN.replace(old, new, 1)})


def test_a_drn_file_is_refused_wherever_it_is_cut(read):
    for length in range(len(DRN.rstrip())):
        with pytest.raises(InputError):
            read({"m.drn": DRN[:length]})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.tra", "3 3\n- 1 1\n0 1 1\n1 0 1\n2 2 1\n", "initial states are not"),
        ("m.tra", "3 3\n0 1 1\n1 0 1/2 a\n1 0 1/2 b\n", "more than once"),
        ("m1.trew", "3 1\n1 2 5\n", "m1.trew.* does not have"),
        ("m1.trew", "3 1\n2 2 5\n", "m1.trew.* does not have"),
        ("m1.trew", '# Reward structure "other"\n3 0\n', "not 'cost'"),
        ("m1.srew", "3 2\n0 3\n", "promises 2"),
        ("m1.srew", "4 1\n0 3\n", "expected '3 entries'"),
        ("m1.srew", "3 2\n0 3\n0 1\n", "line 3 repeats"),
        ("m1.srew", "3 1\n3 3\n", "names state '3'"),
        ("m.cost.state.rew", "0 1\n", "two sets of files"),
        ("m.sta", "(n)\n0:(1)\n1:(2)\n", "2 states are listed"),
        ("m.sta", "(n)\n0:(1)\n1:(2,3)\n2:(1)\n", "m.sta.*expected a line"),
        ("m.sta", "(n)\n0:(true)\n1:(2)\n2:(1)\n", "both a boolean"),
        ("m.lab.gz", '0="init"\n1: 0\n', "differ"),
    ],
)
def test_faults_beside_a_tra_file(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read({**PRISM, name: text})


def model(continuous):
    """Rates that no decimal holds, two that round alike, a rate to itself, and a dead end."""
    rows = [["1/7", "1/3", "0.33333333333333333", 0], [2, 0, 1e-3, 5], [0, 1, 0, 0], [0] * 4]
    rewards = {
        "a cost": Reward(
            states={"a": "1/3", "b": 2}, transitions={("a", "a"): "2/7", ("b", "d"): 4}
        ),
        "stay": {"c": 1},
    }
    named = {"labels": {"init": ["b"], "the-end": ["d"], "none": []}, "rewards": rewards}
    if continuous:
        chain = Chain.from_rates(rows, list("abcd"), **named)
    else:
        chain = Chain([*rows[:3], [0, 0, 0, 1]], list("abcd"), normalize=True, **named)
    chain.variables.update(n=np.array([-1, 0, 1, 2]), up=np.arange(4) < 2)
    return chain


OUTPUTS = [("m.drn", None), ("m.drn.gz", None), ("m.tra", "prism"), ("m.tra.gz", "storm")]


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("name", "format"), [*OUTPUTS, ("m.mtx", None)])
def test_a_model_reads_back_exactly(tmp_path, continuous, name, format):
    chain = model(continuous)
    write_chain(chain, tmp_path / name, format)
    back = read_chain(tmp_path / name)
    assert (back.is_continuous, back.labels) == (continuous, chain.labels)
    assert list(map(back.row, "abcd")) == list(map(chain.row, "abcd"))
    assert back.mask("up & n>=0").tolist() == [False, True, False, False]
    for reward in [] if name == "m.mtx" else chain.rewards:
        means = (dict(c.expected_reward(reward, "d", exact=True)) for c in (chain, back))
        assert next(means) == next(means)


def test_a_rounded_reward_does_not_change_a_probability_with_its_digits(tmp_path):
    chain = Chain([["1/3", "2/3"], [0, 1]], rewards={"r": {0: "1/3"}})
    write_chain(chain, tmp_path / "m.tra", "storm")
    assert read_chain(tmp_path / "m.tra").expected_reward("r", 1, 0, exact=True) == F(1, 2)


def test_rewards_of_an_earlier_export_do_not_stay(tmp_path):
    for format in ("prism", "storm"):
        write_chain(model(True), tmp_path / "m.tra", format)
    written = write_chain(Chain([[1]]), tmp_path / "m.tra")
    assert set(tmp_path.iterdir()) == set(written) and len(written) == 3


def test_latex_shows_the_generator():
    text = to_latex(Chain.from_rates([[1, "1/2"], [0, 0]]))
    assert r"& -\frac{1}{2} & \frac{1}{2} \\" in text and r"& 0 & 0 \\" in text


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("format", ["drn", "storm"])
def test_storm_loads_our_files_and_agrees(tmp_path, continuous, format):
    stormpy = pytest.importorskip("stormpy")
    chain = model(continuous)
    files = write_chain(chain, tmp_path / ("m.drn" if format == "drn" else "m.tra"), format)
    if format == "drn":
        theirs, reward = stormpy.build_model_from_drn(str(files[0])), 'R{"a_cost"}'
    else:
        rewards = {"state_rewards": files[2], "transition_rewards": files[3]}
        theirs, reward = stormpy.build_model_from_explicit(*files[:2], **rewards), "R"
    assert list(theirs.initial_states) == [1]
    for formula, ours in {
        f'{reward}=? [F "the_end"]': chain.expected_reward("a cost", "d", "b"),
        'T=? [F "the_end"]': chain.hitting_time("d", "b"),
        'LRA=? ["the_end"]': 1,
    }.items():
        found = stormpy.model_checking(theirs, stormpy.parse_properties(formula)[0]).get_value(1)
        assert found == pytest.approx(float(ours), rel=1e-5)


def test_an_action_that_never_fires_earns_nothing(read):
    text = DRN.replace("!1 [0, 0] goal\n\taction 0 [0, 0]\n\t\t2 : 1", "!0 goal\n\taction 0 [7, 0]")
    assert read({"m.drn": text}).average_reward("cost", "init", exact=True) == 0


def test_a_comment_in_a_drn_file_gives_no_label_or_reward(read):
    text = DRN.replace('init "(n > 0)"', "init // not the goal").replace("back [", "back // [")
    chain = read({"m.drn": text})
    assert chain.expected_reward("cost", "goal", "init", exact=True) == 3
