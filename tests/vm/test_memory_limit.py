from tables import FOREVER, after, harness


def test_the_kernel_kills_a_tool_over_the_limit_and_the_agent_goes_on(vm):
    vm.write(".config/systemd/user/harness@a.service.d/memory.conf", "[Service]\nMemoryMax=64M\n")
    # tail keeps a line that never ends.
    vm.install(harness("a", f"{after('go')}; tail /dev/zero; echo $? >~/tool; {after('again')}; touch ~/on; {FOREVER}"))
    pid = vm.wait_up("a")

    vm.write("go", "")
    assert vm.wait_for(lambda: vm.read("tool")) == "137\n"
    assert vm.root("dmesg").stdout.count("Memory cgroup out of memory") == 1
    # systemd has heard of it, so it has had its chance to stop the unit.
    vm.wait_for(lambda: vm.log("harness@a.service: A process of this unit has been killed by the OOM killer"))

    vm.write("again", "")
    vm.wait_for(lambda: vm.exists("on"))
    assert (vm.wait_up("a"), vm.starts("a")) == (pid, 1)
