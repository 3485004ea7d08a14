"""Does each job at a usual size and at ten times that, then uses it through every interface.

Then it does the usual ones again, in a database of a million steps. An interface's cell is its
slowest call, in ms, and is empty if it does not reach the feature. It judges the wall time less the
mocks' CPU time, the servers' CPU time, their peak memory (from 2 MB at least), the bytes stored,
and each call. It exits 1 if one grows more than 15 times for ten times the job, or 3 times in the
full database; the margins are for noise. A row that misses is measured once more, and that one is
shown: a sample can be spoilt by the phase of a half-second timer, or by leftover heap.
"""
