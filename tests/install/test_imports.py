# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import subprocess
import sys

import pytest


@pytest.mark.parametrize("before", ["pass", "sbldoa.Array.linear(2)"])
def test_modules_are_attributes_after_a_plain_import(before):
    script = f"""if True:
        from gnuradio import sbldoa
        {before}
        assert callable(sbldoa.core.music.music)
        assert callable(sbldoa.blocks.messages.pdu_to_record)
        assert callable(sbldoa.blocks.support.guard.Guard)
        assert callable(sbldoa.simulation.Scene)
        assert not hasattr(sbldoa, "nothing") and not hasattr(sbldoa.core, "nothing")
    """
    subprocess.run([sys.executable, "-c", script], check=True)
