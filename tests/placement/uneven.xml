<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x00000fff" complete_cpuset="0x00000fff" nodeset="0x00000007" complete_nodeset="0x00000007" allowed_cpuset="0x00000fff" allowed_nodeset="0x00000007" gp_index="1">
    <info name="Description" value="A socket of two 4-core NUMA nodes, one with an InfiniBand NIC and one with 2 GPUs, and a 4-core socket with a GPU, Ethernet and a console display."/>
    <object type="Package" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x00000003" complete_nodeset="0x00000003" gp_index="2">
      <object type="Group" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001" kind="1000" subkind="0" gp_index="3">
        <object type="NUMANode" os_index="0" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x00000001" complete_nodeset="0x00000001" local_memory="274877906944" gp_index="4"/>
        <object type="Core" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5">
          <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7">
          <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8"/>
        </object>
        <object type="Core" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9">
          <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11">
          <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-20]" gp_index="13">
          <object type="PCIDev" pci_busid="0000:20:01.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="14">
            <object type="OSDev" name="ib0" osdev_type="2" gp_index="15"/>
            <object type="OSDev" name="mlx5_0" osdev_type="3" gp_index="16"/>
          </object>
        </object>
      </object>
      <object type="Group" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002" kind="1000" subkind="0" gp_index="17">
        <object type="NUMANode" os_index="1" cpuset="0x000000f0" complete_cpuset="0x000000f0" nodeset="0x00000002" complete_nodeset="0x00000002" local_memory="274877906944" gp_index="18"/>
        <object type="Core" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="19">
          <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="20"/>
        </object>
        <object type="Core" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="21">
          <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="22"/>
        </object>
        <object type="Core" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="23">
          <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="24"/>
        </object>
        <object type="Core" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="25">
          <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="26"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[40-40]" gp_index="27">
          <object type="PCIDev" pci_busid="0000:40:01.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="28"/>
          <object type="PCIDev" pci_busid="0000:40:02.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="29"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x00000f00" complete_cpuset="0x00000f00" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="30">
      <object type="NUMANode" os_index="2" cpuset="0x00000f00" complete_cpuset="0x00000f00" nodeset="0x00000004" complete_nodeset="0x00000004" local_memory="274877906944" gp_index="31"/>
      <object type="Core" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="32">
        <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="33"/>
      </object>
      <object type="Core" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="34">
        <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="35"/>
      </object>
      <object type="Core" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="36">
        <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="37"/>
      </object>
      <object type="Core" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="38">
        <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000004" complete_nodeset="0x00000004" gp_index="39"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[c0-c0]" gp_index="40">
        <object type="PCIDev" pci_busid="0000:c0:01.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="41"/>
        <object type="PCIDev" pci_busid="0000:c0:02.0" pci_type="0200 [8086:1521] [0000:0000] 00" pci_link_speed="2" gp_index="42">
          <object type="OSDev" name="eno1" osdev_type="2" gp_index="43"/>
        </object>
        <object type="PCIDev" pci_busid="0000:c0:03.0" pci_type="0300 [1a03:2000] [0000:0000] 00" pci_link_speed="0.25" gp_index="44"/>
      </object>
    </object>
  </object>
</topology>
