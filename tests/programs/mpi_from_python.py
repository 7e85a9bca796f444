"""Buffers through mpi4py, on two ranks. It writes a ledger as mpi_ledger.h describes."""

from array import array
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
request = world.Irecv(bytearray(100), source=MPI.ANY_SOURCE)
world.Send(bytes(30), other)
request.Wait()
world.Allreduce(MPI.IN_PLACE, array("d", [1.0]))
Path(f"ledger.{world.rank}").write_text(f"""\
call - MPI_Init_thread 0 0 -
call - MPI_Irecv 30 0 -
call - MPI_Send 0 30 -
pair {world.rank} {other} 30
call - MPI_Wait 0 0 -
call - MPI_Allreduce 8 8 -
call - MPI_Finalize 0 0 -
""")
