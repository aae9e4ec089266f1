"""The subcommands and their help. Each is run by `main(arguments)` in the module of its name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    summary: str
    details: str
    examples: tuple[str, ...]
    target: str = ""
    """The name of the first argument, if there is one. It arrives as `arguments.target`."""
    takes_words: bool = True
    has_json: bool = False
    composes: bool = False
    """Whether it takes Hydra's flags."""


_SWEEP_HELP = """\
SWEEP is a YAML file, a name in --config-dir (default config), or a packaged sweep:
  quick, paper, atlas, realistic, overnight, optimizers, nonuniform, tokens

overrides:
  out=DIR                 a folder or s3://bucket/prefix (default runs/<sweep>); also 'runs/${seed}'
  grid.C=[1e3,1e4]        replace an axis; also grid.C=1e3,1e4 and grid.C={log:[10,1e5],num:50}
  stages.NAME.grid.C=...  the same, in a sweep with stages
  seed=N                  for sampled and simulated tasks (default 0)
  report=none             write the tables only
  GROUP=NAME, NAME=VALUE  choose from a config group, or set a variable, of your own
  time_limit=8h           stop cleanly after this long
  engine=inline           one core, without Ray
  engine.workers=N        how many cores to use (default all)
  engine.address=auto     join a Ray cluster; also host:port"""

_EXACT_HELP = """\
By default a gradient is lam C with probability (1 + delta)/(C + 1), and -lam otherwise.
Lists of one length, such as C=1e3,1e4, give a row each.

parameters:
  beta1=0.9 beta2=0.999 eps=1e-8   or the defaults of the optimizer named
  C=1e4 delta=0.1 lam=1   the spike ratio, the mean gradient and the loss scale
  optimizer=adam          also rmsprop, keras_adam, adamw, nadam, laprop, ademamix, adopt, ...
  eps_inside=true         divide by sqrt(v + eps)
  law=lomax tail=1.5      another law: lomax, student, lognormal (sigma), or module:attribute
  values=... probabilities=...     a finite law
  batch=1 burst=1 noise=0 clip=0   the mean of `batch` draws, kept for `burst` steps on average,
                          plus Gaussian noise, cut to [-clip, clip], before lam scales it"""

COMMANDS = {
    "run": Command(
        "Run a sweep. The same command again computes only what is missing.",
        f"{_SWEEP_HELP}\n\nexit codes: 0 finished or at the time limit, 1 cells failed, 2 refused",
        (
            "run quick",
            "run sweep.yaml out=runs/a grid.C=1e3,1e4",
            "run -cd conf -m model=small,large seed=0,1",
        ),
        target="SWEEP",
        composes=True,
    ),
    "plan": Command(
        "Show what a run would compute and reuse, and forecast its time and disk.",
        _SWEEP_HELP,
        ("plan overnight engine.workers=2",),
        target="SWEEP",
        composes=True,
        has_json=True,
    ),
    "status": Command(
        "Show how far a run has come, while it runs or afterwards.",
        "OUT is the run's folder or s3:// address.",
        ("status runs/quick",),
        target="OUT",
        takes_words=False,
        has_json=True,
    ),
    "report": Command(
        "Merge what is finished into tables and a report.",
        "OUT is the run's folder or s3:// address. An unfinished run is marked partial.",
        ("report runs/quick",),
        target="OUT",
        takes_words=False,
    ),
    "verify": Command(
        "Check a run's shards, tables and report against their checksums.",
        "OUT is the run's folder or s3:// address. The exit code is 1 if anything is damaged.",
        ("verify runs/quick",),
        target="OUT",
        takes_words=False,
        has_json=True,
    ),
    "rerun": Command(
        "Run the config that a run has stored.",
        "It takes the overrides of `run`, and needs out=.",
        ("rerun runs/quick out=runs/again",),
        target="OUT",
        composes=True,
    ),
    "cell": Command(
        "Compute one cell of any task, and print its row of the table.",
        "TASK is a kind of sweep, such as sample, or module:Class. Each of its parameters takes\n"
        "one value. It also takes seed= and module_folder=, as `run` does, and stores nothing.",
        ("cell drift C=1e3", "cell sample C=20 beta2=0.9 samples=1e4 seed=7"),
        target="TASK",
        has_json=True,
    ),
    "drift": Command(
        "Compute Adam's stationary drift, and say whether Adam ascends.",
        _EXACT_HELP,
        ("drift beta2=0.95 C=1e3", "drift eps=1e-8,1,1e4", "drift optimizer=rmsprop lam=1024"),
        has_json=True,
    ),
    "boundary": Command(
        "Find where Adam turns from ascent to descent.",
        f"{_EXACT_HELP}\n  solve_for=eps           the unknown: any of these numbers",
        (
            "boundary C=1e4",
            "boundary solve_for=beta2 C=1e3",
            "boundary solve_for=batch C=1e4",
            "boundary solve_for=tail law=lomax beta2=0.95",
            "boundary values=0,-1,300 probabilities=0.9,0.0996,0.0004 beta2=0.99",
        ),
        has_json=True,
    ),
    "locate": Command(
        "Find by simulation where any optimizer turns from ascent to descent.",
        "It takes the parameters of `drift`, with any optimizer or module:attribute, and:\n\n"
        "  solve_for=C within=2,1e4   the unknown, and where to look\n"
        "  tolerance=0.01             the interval's relative half-width (a beta's: of 1 - beta)\n"
        "  risk=0.01                  the chance that the interval misses\n"
        "  max_steps=1e10 seed=0      the budget, in simulated steps\n"
        "  horizon=1e6                the length of a run, for a rule that never settles",
        (
            "locate optimizer=lion",
            "locate optimizer=adamax solve_for=beta2 within=0.9,0.999",
        ),
        has_json=True,
    ),
    "certify": Command(
        "Prove the sign of the drift, and enclose the boundary.",
        "Computes in ball arithmetic with every truncation bounded, for Adam on the plain\n"
        "spike family only: no other law, and no batch, burst, noise or clip.\n"
        "Takes beta1, beta2, eps, lam, C and delta, with the defaults of `drift`.",
        ("certify C=1e3", "certify beta2=0.99999 C=1e7 eps=1e-8,1e6"),
        has_json=True,
    ),
    "tokens": Command(
        "Forecast from token counts what Adam will cost on rare tokens, and what to change.",
        "COUNTS is a .npy, JSON, CSV or text file with a count for each token, with or without\n"
        "their names. A whole number stands for that many tokens under Zipf's law.\n\n"
        "  batch                            tokens per step, over all devices (required)\n"
        "  beta1=0.9 beta2=0.999 eps=1e-8\n"
        "  target=0.001                     the excess loss, in nats, that a remedy must reach\n"
        "  csv                              a file to write each token's forecast to",
        ("tokens 50257 batch=1024 beta2=0.95", "tokens counts.json batch=8192 csv=ratios.csv"),
        target="COUNTS",
        has_json=True,
    ),
    "check": Command(
        "Judge whether Adam follows your own gradients.",
        "FILE is a recording made by adamphase.record, or a .npy, .npz, Parquet or CSV file with\n"
        "one row per step and one column per coordinate.\n\n"
        "  optimizer                   any preset; as recorded, or else adam\n"
        "  beta1 beta2 eps ...         its hyperparameters; as recorded, or else its defaults\n"
        "  eps_inside                  true puts eps under the root\n"
        "  lam                         a factor on the gradients, such as a loss scale\n"
        "  dtype                       the type of the optimizer's state (float32)\n"
        "  start stop                  the rows to judge, counted from 0\n"
        "  columns                     the names of the gradients, such as a,b or 'grad/*'\n"
        "  stride                      the rise of the step column in one update (1)\n"
        "  false_alarms                the chance of an alarm on a healthy log (0.01)\n"
        "  html                        a file to write a page with pictures to\n\n"
        "Exit codes: 0 all clear, 1 Adam opposes, stalls or is biased, 2 bad input, 3 undecided.",
        ("check run.grads start=2000 html=check.html", "check gradients.npy beta2=0.95 --json"),
        target="FILE",
        has_json=True,
    ),
}
