"""Joins the other processes of a run on several hosts."""

import contextlib
import os
import re
import traceback
from collections.abc import Iterator

import jax

from jaxgames.base.errors import UsageError
from jaxgames.base.progress import note
from jaxgames.base.text import printable

_LOOPBACK = re.compile(r"(localhost|127\.[0-9.]+):[0-9]+")


@contextlib.contextmanager
def joined(
    detect: bool, coordinator: str | None, processes: int | None, process_id: int | None
) -> Iterator[None]:
    """Runs the block under `jax.distributed`. With `detect`, JAX finds what is not given."""
    if not detect and (coordinator is None or processes is None or process_id is None):
        raise UsageError(
            "give all of --coordinator, --processes and --process-id, or --distributed"
        )
    if coordinator is not None and not re.fullmatch(r".+:[0-9]{1,5}", coordinator):
        raise UsageError(f"--coordinator should be HOST:PORT, not {coordinator!r}")
    if processes is not None and process_id is not None and not 0 <= process_id < processes:
        raise UsageError(f"--process-id should be from 0 to {processes - 1}, not {process_id}")
    # JAX's coordinator would listen on every address, even for a trial on one machine.
    address = coordinator if _LOOPBACK.fullmatch(coordinator or "") else None
    try:
        if not jax.distributed.is_initialized():  # as it is when a command starts again at 32 bits
            note("Waiting for the other processes.")
            jax.distributed.initialize(
                coordinator, processes, process_id, coordinator_bind_address=address
            )
    except ValueError as error:
        raise UsageError(
            f"JAX found no cluster ({error}); give --coordinator, --processes and --process-id"
        ) from error
    if _has_its_host_to_itself() and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        # Under Slurm and MPI, JAX expects a process for each GPU, and has just hidden the others.
        for platform in "cuda", "rocm":
            jax.config.update(f"jax_{platform}_visible_devices", "all")
    try:
        yield
    except Exception as error:
        if isinstance(error, UsageError | OSError):
            note(printable(f"error: {error}"))
        elif re.search("gloo|nccl|coordinat", str(error), re.IGNORECASE):
            note("error: lost contact with another process; start them all again to resume")
        else:
            traceback.print_exc()
        # JAX's own exit would wait minutes for the others, which may be gone or waiting for us.
        os._exit(2 if isinstance(error, UsageError | OSError) else 1)


def _has_its_host_to_itself() -> bool:
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in os.environ:
        return os.environ["OMPI_COMM_WORLD_LOCAL_SIZE"] == "1"
    return os.environ.get("SLURM_STEP_NUM_NODES") == os.environ.get("SLURM_NTASKS", "")
