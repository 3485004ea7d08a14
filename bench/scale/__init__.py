"""Does each job at a usual size and at ten times that, then uses it through every interface.

Then it does the usual ones again, in a database of a million steps. An interface's cell is its
slowest call, in ms, and is empty if it does not reach the feature. Exits 1 if the servers' CPU
time, the bytes stored or any call grows faster than the job.
"""
