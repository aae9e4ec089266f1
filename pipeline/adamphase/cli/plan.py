import json
from argparse import Namespace
from dataclasses import asdict

from adamphase.cli.run import named_files, with_config
from adamphase.sweeps.schema import SweepConfig
from adamphase.workflow.plan import plan_config


def main(arguments: Namespace) -> int:
    return with_config(named_files(arguments), arguments, _print_plan)


def _print_plan(config: SweepConfig, arguments: Namespace) -> int:
    forecast = plan_config(config)
    print(json.dumps(asdict(forecast), indent=1) if arguments.json else forecast)
    return 0
