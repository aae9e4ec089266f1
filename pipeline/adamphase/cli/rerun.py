from argparse import Namespace

from adamphase.cli.run import carry_out, with_config
from adamphase.store.store import Store
from adamphase.sweeps.schema import SweepConfig
from adamphase.workflow.run import require_out
from adamphase.workflow.sweep_state import stored_files


def main(arguments: Namespace) -> int:
    return with_config(stored_files(Store.open(arguments.target)), arguments, _rerun)


def _rerun(config: SweepConfig, arguments: Namespace) -> int:
    require_out(config, arguments.target)
    return carry_out(config, arguments)
