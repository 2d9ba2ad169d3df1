"""The command `doctor`."""

import sys
from itertools import groupby

import click

from knobwise.cli import options
from knobwise.cli.group import main
from knobwise.cli.output import print_json, print_line
from knobwise.wording import counted


@main.command()
@click.option(
    "--address",
    metavar="URL",
    help="A cluster's dashboard, as for `submit`. [default: check where `run` would train]",
)
@options.as_json
def doctor(address: str | None, as_json: bool) -> None:
    """Check this machine or a cluster: versions, cores, memory, disk, GPUs and MLflow."""
    from knobwise.workflows.doctor.doctor import run_checks

    found = run_checks(address)
    if as_json:
        print_json(found)
    else:
        for where, checks in groupby(found["checks"], lambda check: check["where"]):
            print_line(where)
            for check in checks:
                print_line(f"  {check['status']:9}{check['check']:15}{check['found']}.")
                if check["fix"]:
                    print_line(f"{'':26}{check['fix']}")
        failed = sum(check["status"] == "failed" for check in found["checks"])
        print_line(f"\n{counted(failed, 'check')} failed." if failed else "\nNo check failed.")
    sys.exit(0 if found["ok"] else 1)
