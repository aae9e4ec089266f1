from argparse import Namespace

from adamphase.workflow.publish import make_report


def main(arguments: Namespace) -> int:
    print(make_report(arguments.target))
    return 0
