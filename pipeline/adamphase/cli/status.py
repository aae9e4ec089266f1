import json
from argparse import Namespace
from dataclasses import asdict

from adamphase.workflow.status import status


def main(arguments: Namespace) -> int:
    now = status(arguments.target)
    print(json.dumps(asdict(now), indent=1) if arguments.json else now)
    return 0
