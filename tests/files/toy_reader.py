"""A reader whose data says what it is to do."""

import os
import signal

from rota_services.files.reader_process import serve


def read(data, *arguments):
    os.write(1, b"what a library prints\n")
    match data:
        case b"pid":
            return str(os.getpid()).encode()
        case b"alarm":
            return str(signal.alarm(0)).encode()
        case b"refuse":
            raise ValueError("It is torn.")
        case b"crash":
            os._exit(7)
        case b"swell":
            return bytes(2**31)
        case b"hang":
            signal.pause()
    return repr(arguments).encode() + data


serve(read, 2**30)
