# `vagrant up` makes a Debian 13 machine and runs the tests on it.
# `vagrant rsync && vagrant provision` runs them again on what has changed.

cpus = 2
memory_mib = 4096
targets = ENV.fetch("JVMSIGHT_TARGETS", "test")
box, box_url = ENV.values_at("JVMSIGHT_BOX", "JVMSIGHT_BOX_URL").map { |value| value unless value == "" }
# Vagrant ignores the URL of a name that it has, so a published box's name will not do.
box ||= "jvmsight" if box_url

Vagrant.configure("2") do |config|
  config.vm.box = box || "debian/trixie64"
  config.vm.box_url = box_url if box_url
  config.vm.synced_folder ".", "/vagrant", type: "rsync",
    rsync__exclude: ["/build/", "/dist/", "/jvmsight"]

  config.vm.provider :libvirt do |libvirt|
    libvirt.cpus = cpus
    libvirt.memory = memory_mib
  end

  config.vm.provider :virtualbox do |virtualbox, override|
    override.vm.box = box || "bento/debian-13"
    virtualbox.cpus = cpus
    virtualbox.memory = memory_mib
  end

  config.vm.provision "tools", type: "shell", path: "scripts/provision"
  config.vm.provision "test", type: "shell", privileged: false,
    inline: "make -C /vagrant #{targets}"
end
