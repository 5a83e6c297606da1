import asyncio
import signal

from harnessgen.controller.base.signals import on_signal


def test_a_handler_is_called_and_is_gone_before_the_loop_closes():
    async def wait_for_one():
        came = asyncio.Event()
        on_signal(signal.SIGWINCH, came.set)
        signal.raise_signal(signal.SIGWINCH)
        await asyncio.wait_for(came.wait(), 30)

    with asyncio.Runner() as runner:
        runner.run(wait_for_one())
        assert signal.getsignal(signal.SIGWINCH) is signal.SIG_DFL
