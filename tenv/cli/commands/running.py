"""`list`, `detect`, `which` and `exec`."""

import sys

import click

from tenv.cli import handover, options, reports


@click.command("list")
@options.descending
@options.as_json
def list_installed(descending: bool, as_json: bool) -> None:
    """List the installed versions."""
    reports.list_installed(options.context(), options.tool(), descending, as_json)


@click.command(params=list(options.DOWNLOAD))
@options.install_switch
@options.force_remote
@click.option(
    "--no-fallback",
    is_flag=True,
    help="Fail unless a variable, pin, lock or default names a version.",
)
@options.as_json
def detect(install: bool | None, force_remote: bool, no_fallback: bool, as_json: bool) -> None:
    """Show the version that would run here."""
    reports.detect(
        options.context(),
        options.tool(),
        as_json,
        options=options.download_options(),
        install=install,
        force_remote=force_remote,
        fallback=not no_fallback,
    )


@click.command()
@options.as_json
def which(as_json: bool) -> None:
    """Show the path of the binary that would run here."""
    reports.which(options.context(), options.tool(), as_json)


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("request", shell_complete=options.installed_versions)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="-- [ARGS]...")
def exec_once(request: str, arguments: tuple[str, ...]) -> None:
    """Run one version once, whatever is pinned or locked.

    ci_only and state_guard still apply. Where the project declares the other engine, it runs only
    what writes nothing, such as validate.
    """
    from tenv.resolve.question import Question
    from tenv.shim import main as shim
    from tenv.shim.launch import launch_for
    from tenv.shim.process import Start

    rest = list(arguments[1:] if arguments[:1] == ("--",) else arguments)
    question = Question(
        options.context(rest),
        options.tool(),
        request=request,
        has_command=True,
        read_remote=handover.read_remote,
    )
    shim.carry_out(Start.direct(sys.argv[0], rest), lambda: launch_for(question, handover.install))
