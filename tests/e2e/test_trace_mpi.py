"""The parts of MPI calls in a trace, against programs that keep a ledger of their messages."""

import shlex
import unittest
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

from harness import ASSAY, TESTS, messages
from test_mpi import MPICH5, MpiTest, needs_mpich5

TRACE_PARTS = Path(ASSAY).parent.parent / "tests/trace_parts"
# As in record/event.h.
SEND, POST, RECEIVE, PROBE, COLLECTIVE, DONE, CANCELLED, FREED = range(8)
IS_VOID = 4
Part = namedtuple(
    "Part", "rank type flags shape communicator peer tag in_bytes out_bytes request number"
)


class TracedMpi(MpiTest):
    def trace(self, *command):
        self.assay("trace", "-o", "run", "--", *command)
        lines = self.call(TRACE_PARTS, "run.assay").stdout.splitlines()
        self.parts = [Part(*map(int, line.split())) for line in lines]

    def of_type(self, *types):
        return [part for part in self.parts if part.type in types and not part.flags & IS_VOID]

    def build_crossing(self):
        return self.build_c("mpi_crossing.c", f"-I{TESTS.parent}/include")

    def pairs(self):
        """The two ends of each message that was matched, which must agree."""
        sends = {part.number: part for part in self.of_type(SEND) if part.number}
        pairs = [(sends[end.number], end) for end in self.of_type(RECEIVE) if end.number in sends]
        for send, end in pairs:
            self.assertEqual((send.rank, send.peer, send.tag), (end.peer, end.rank, end.tag))
        return pairs

    def assert_nothing_is_unmatched(self):
        counts = "unmatched_sends, unmatched_receives, unmatched_collectives"
        self.assertEqual(self.query(f"SELECT {counts} FROM trace_total"), [(0, 0, 0)])

    def assert_sizes_agree(self):
        self.assertEqual(
            [pair for pair in self.pairs() if pair[0].out_bytes != pair[1].in_bytes], []
        )

    def assert_each_request_ends_once(self):
        starts = [part for part in self.parts if part.type in (SEND, POST, COLLECTIVE)]
        ends = self.of_type(RECEIVE, DONE, CANCELLED, FREED)
        begun, ended = (
            Counter((part.rank, part.request) for part in parts if part.request)
            for parts in (starts, ends)
        )
        self.assertEqual((begun - ended, ended - begun), ({}, {}))
        self.assertLessEqual(set(begun.values()), {1})

    def assert_all_members_join_each_collective(self):
        sizes = dict(
            self.query(
                "SELECT id, count(process) FROM communicator JOIN roster_member USING(roster)"
                " GROUP BY id"
            )
        )
        instances = defaultdict(list)
        for part in self.of_type(COLLECTIVE):
            instances[part.communicator, part.number].append(part)
        for (communicator, _), parts in instances.items():
            self.assertEqual(len({part.rank for part in parts}), sizes[communicator], parts)
            self.assertEqual(len(parts), sizes[communicator], parts)
            self.assertEqual(len({part.shape for part in parts}), 1, parts)
            self.assertLessEqual(len({part.peer for part in parts} - {-1}), 1, parts)

    def assert_is_whole(self, program, ranks):
        self.trace(*self.launcher(ranks), program)
        self.assert_each_request_ends_once()
        self.assert_all_members_join_each_collective()
        self.assert_nothing_is_unmatched()

    def assert_ledger_is_matched(self):
        self.assert_sizes_agree()
        self.assertEqual(
            Counter((send.rank, send.peer, send.out_bytes) for send, _ in self.pairs()),
            Counter(tuple(map(int, row[1:])) for row in self.ledger("pair")),
        )


class EveryMpi:
    def test_messages_that_cross_are_matched(self):
        self.assert_is_whole(self.build_crossing(), ranks=3)
        self.assert_ledger_is_matched()
        self.assertEqual(self.of_type(FREED), [])
        broadcasts = [
            (part.rank, part.peer) for part in self.of_type(COLLECTIVE) if part.shape == 2
        ]
        self.assertEqual(set(broadcasts), {(0, -1), (1, 2), (2, 2)})

    def test_every_form_of_message(self):
        self.assert_is_whole(self.build_c("mpi_point_to_point.c"), ranks=3)
        sent = Counter((send.rank, send.peer, send.out_bytes) for send in self.of_type(SEND))
        self.assertEqual(sent, Counter(tuple(map(int, row[1:])) for row in self.ledger("pair")))

    def test_every_collective(self):
        self.assert_is_whole(self.build_c("mpi_collectives.c"), ranks=3)
        booked = [row for row in self.ledger("call") if row[0] == 0]
        seen = [part for part in self.of_type(COLLECTIVE) if part.rank == 0]
        self.assertEqual(sum(part.out_bytes for part in seen), sum(int(row[4]) for row in booked))


class OpenMpiTest(EveryMpi, TracedMpi):
    def test_threads(self):
        self.assert_is_whole(self.build_c("mpi_threads.c"), ranks=2)
        self.assertEqual(len(self.pairs()), len(list(self.ledger("pair"))))

    def test_pauses_put_no_message_out_of_step(self):
        self.trace(*self.launcher(3), self.build_crossing(), "pause")
        self.assert_nothing_is_unmatched()
        self.assert_sizes_agree()
        # After each of the 14 pauses, every rank sends to every rank.
        self.assertGreaterEqual(len(self.pairs()), 14 * 3 * 3)


class MpichTest(EveryMpi, TracedMpi):
    mpi = "mpich"

    def trace_strays(self, case):
        program = self.build_c("mpi_strays.c", f"-I{TESTS.parent}/include", "-pthread")
        self.trace(*self.launcher(2), program, case)

    def test_a_thread_that_sleeps_through_pauses_puts_no_message_out_of_step(self):
        self.trace_strays("helper")
        self.assertEqual(len(self.pairs()), 20)

    def test_a_wildcard_whose_sender_is_never_told_is_named(self):
        self.trace_strays("wildcard")
        self.assertIn("one out of step", messages(self.report(), "not_measured"))

    def test_what_cannot_be_followed_is_named(self):
        self.trace(*self.launcher(2), self.build_crossing(), "escape")
        self.assert_nothing_is_unmatched()
        self.assert_sizes_agree()
        self.assertEqual(len(self.pairs()), 2 * 2)
        said = messages(self.report(), "not_measured")
        self.assertIn("made inside another MPI call", said)
        self.assertIn("too many different tags", said)

    def test_fortran(self):
        flags = ("-cpp", "-fallow-argument-mismatch", "-DUSE_F08")
        self.assert_is_whole(self.build("mpi_bindings.f90", *flags, mpi=self.mpi), ranks=2)
        self.assertGreater(len(self.pairs()), 0)
        self.assert_sizes_agree()

    def test_launches_are_different_worlds(self):
        launch = shlex.join(map(str, [*self.launcher(3), self.build_crossing()]))
        self.trace("sh", "-c", f"{launch} & {launch}; wait")
        self.assert_nothing_is_unmatched()
        self.assert_sizes_agree()
        worlds = self.query(
            "SELECT count(process) FROM communicator JOIN roster_member USING(roster)"
            " WHERE made_by = 'MPI_COMM_WORLD' GROUP BY id"
        )
        self.assertEqual(worlds, [(3,), (3,)])


@needs_mpich5
class StandardAbiTest(EveryMpi, TracedMpi):
    flags = (f"-Wl,-rpath,{MPICH5}/lib",)

    def compiler(self, language):
        self.environment["MPICH_CC"] = "gcc"
        return f"{MPICH5}/bin/{language}_abi"

    def launcher(self, ranks):
        return [f"{MPICH5}/bin/mpiexec", "-n", ranks]

    def test_sessions(self):
        self.assert_is_whole(self.build_c("mpi_sessions.c"), ranks=3)


if __name__ == "__main__":
    unittest.main()
