<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xffffffff" complete_cpuset="0xffffffff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0xffffffff" allowed_nodeset="0x00000003" gp_index="1">
    <info name="Description" value="Two sockets of 8 two-thread cores, even CPUs on the first. Each has two PCIe switches of 2 GPUs and 2 InfiniBand NICs."/>
    <object type="Package" os_index="0" cpuset="0x55555555" complete_cpuset="0x55555555" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="2">
      <object type="NUMANode" os_index="0" cpuset="0x55555555" complete_cpuset="0x55555555" nodeset="0x00000001" complete_nodeset="0x00000001" local_memory="274877906944" gp_index="3"/>
      <object type="Core" os_index="0" cpuset="0x00010001" complete_cpuset="0x00010001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="4">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="5"/>
        <object type="PU" os_index="16" cpuset="0x00010000" complete_cpuset="0x00010000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="6"/>
      </object>
      <object type="Core" os_index="2" cpuset="0x00040004" complete_cpuset="0x00040004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="7">
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="8"/>
        <object type="PU" os_index="18" cpuset="0x00040000" complete_cpuset="0x00040000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="9"/>
      </object>
      <object type="Core" os_index="4" cpuset="0x00100010" complete_cpuset="0x00100010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="10">
        <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="11"/>
        <object type="PU" os_index="20" cpuset="0x00100000" complete_cpuset="0x00100000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="12"/>
      </object>
      <object type="Core" os_index="6" cpuset="0x00400040" complete_cpuset="0x00400040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="13">
        <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="14"/>
        <object type="PU" os_index="22" cpuset="0x00400000" complete_cpuset="0x00400000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="15"/>
      </object>
      <object type="Core" os_index="8" cpuset="0x01000100" complete_cpuset="0x01000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="16">
        <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="17"/>
        <object type="PU" os_index="24" cpuset="0x01000000" complete_cpuset="0x01000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="18"/>
      </object>
      <object type="Core" os_index="10" cpuset="0x04000400" complete_cpuset="0x04000400" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="19">
        <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="20"/>
        <object type="PU" os_index="26" cpuset="0x04000000" complete_cpuset="0x04000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="21"/>
      </object>
      <object type="Core" os_index="12" cpuset="0x10001000" complete_cpuset="0x10001000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="22">
        <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="23"/>
        <object type="PU" os_index="28" cpuset="0x10000000" complete_cpuset="0x10000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="24"/>
      </object>
      <object type="Core" os_index="14" cpuset="0x40004000" complete_cpuset="0x40004000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="25">
        <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="26"/>
        <object type="PU" os_index="30" cpuset="0x40000000" complete_cpuset="0x40000000" nodeset="0x00000001" complete_nodeset="0x00000001" gp_index="27"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-16]" gp_index="28">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-16]" pci_busid="0000:10:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="29">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[12-16]" pci_busid="0000:11:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="30">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[13-13]" pci_busid="0000:12:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="31">
              <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="32"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[14-14]" pci_busid="0000:12:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="33">
              <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="34"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[15-15]" pci_busid="0000:12:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="35">
              <object type="PCIDev" pci_busid="0000:15:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="36">
                <object type="OSDev" name="ib0" osdev_type="2" gp_index="37"/>
                <object type="OSDev" name="mlx5_0" osdev_type="3" gp_index="38"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[16-16]" pci_busid="0000:12:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="39">
              <object type="PCIDev" pci_busid="0000:16:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="40">
                <object type="OSDev" name="ib1" osdev_type="2" gp_index="41"/>
                <object type="OSDev" name="mlx5_1" osdev_type="3" gp_index="42"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-26]" gp_index="43">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[21-26]" pci_busid="0000:20:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="44">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[22-26]" pci_busid="0000:21:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="45">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[23-23]" pci_busid="0000:22:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="46">
              <object type="PCIDev" pci_busid="0000:23:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="47"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[24-24]" pci_busid="0000:22:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="48">
              <object type="PCIDev" pci_busid="0000:24:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="49"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[25-25]" pci_busid="0000:22:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="50">
              <object type="PCIDev" pci_busid="0000:25:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="51">
                <object type="OSDev" name="ib2" osdev_type="2" gp_index="52"/>
                <object type="OSDev" name="mlx5_2" osdev_type="3" gp_index="53"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[26-26]" pci_busid="0000:22:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="54">
              <object type="PCIDev" pci_busid="0000:26:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="55">
                <object type="OSDev" name="ib3" osdev_type="2" gp_index="56"/>
                <object type="OSDev" name="mlx5_3" osdev_type="3" gp_index="57"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xaaaaaaaa" complete_cpuset="0xaaaaaaaa" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="58">
      <object type="NUMANode" os_index="1" cpuset="0xaaaaaaaa" complete_cpuset="0xaaaaaaaa" nodeset="0x00000002" complete_nodeset="0x00000002" local_memory="274877906944" gp_index="59"/>
      <object type="Core" os_index="1" cpuset="0x00020002" complete_cpuset="0x00020002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="60">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="61"/>
        <object type="PU" os_index="17" cpuset="0x00020000" complete_cpuset="0x00020000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="62"/>
      </object>
      <object type="Core" os_index="3" cpuset="0x00080008" complete_cpuset="0x00080008" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="63">
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="64"/>
        <object type="PU" os_index="19" cpuset="0x00080000" complete_cpuset="0x00080000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="65"/>
      </object>
      <object type="Core" os_index="5" cpuset="0x00200020" complete_cpuset="0x00200020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="66">
        <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="67"/>
        <object type="PU" os_index="21" cpuset="0x00200000" complete_cpuset="0x00200000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="68"/>
      </object>
      <object type="Core" os_index="7" cpuset="0x00800080" complete_cpuset="0x00800080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="69">
        <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="70"/>
        <object type="PU" os_index="23" cpuset="0x00800000" complete_cpuset="0x00800000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="71"/>
      </object>
      <object type="Core" os_index="9" cpuset="0x02000200" complete_cpuset="0x02000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="72">
        <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="73"/>
        <object type="PU" os_index="25" cpuset="0x02000000" complete_cpuset="0x02000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="74"/>
      </object>
      <object type="Core" os_index="11" cpuset="0x08000800" complete_cpuset="0x08000800" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="75">
        <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="76"/>
        <object type="PU" os_index="27" cpuset="0x08000000" complete_cpuset="0x08000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="77"/>
      </object>
      <object type="Core" os_index="13" cpuset="0x20002000" complete_cpuset="0x20002000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="78">
        <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="79"/>
        <object type="PU" os_index="29" cpuset="0x20000000" complete_cpuset="0x20000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="80"/>
      </object>
      <object type="Core" os_index="15" cpuset="0x80008000" complete_cpuset="0x80008000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="81">
        <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="82"/>
        <object type="PU" os_index="31" cpuset="0x80000000" complete_cpuset="0x80000000" nodeset="0x00000002" complete_nodeset="0x00000002" gp_index="83"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[90-96]" gp_index="84">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[91-96]" pci_busid="0000:90:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="85">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[92-96]" pci_busid="0000:91:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="86">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[93-93]" pci_busid="0000:92:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="87">
              <object type="PCIDev" pci_busid="0000:93:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="88"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[94-94]" pci_busid="0000:92:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="89">
              <object type="PCIDev" pci_busid="0000:94:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="90"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[95-95]" pci_busid="0000:92:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="91">
              <object type="PCIDev" pci_busid="0000:95:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="92">
                <object type="OSDev" name="ib4" osdev_type="2" gp_index="93"/>
                <object type="OSDev" name="mlx5_4" osdev_type="3" gp_index="94"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[96-96]" pci_busid="0000:92:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="95">
              <object type="PCIDev" pci_busid="0000:96:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="96">
                <object type="OSDev" name="ib5" osdev_type="2" gp_index="97"/>
                <object type="OSDev" name="mlx5_5" osdev_type="3" gp_index="98"/>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[a0-a6]" gp_index="99">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[a1-a6]" pci_busid="0000:a0:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="100">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[a2-a6]" pci_busid="0000:a1:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="101">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[a3-a3]" pci_busid="0000:a2:00.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="102">
              <object type="PCIDev" pci_busid="0000:a3:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="103"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[a4-a4]" pci_busid="0000:a2:01.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="104">
              <object type="PCIDev" pci_busid="0000:a4:00.0" pci_type="0302 [10de:2330] [0000:0000] 00" pci_link_speed="64" gp_index="105"/>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[a5-a5]" pci_busid="0000:a2:02.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="106">
              <object type="PCIDev" pci_busid="0000:a5:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="107">
                <object type="OSDev" name="ib6" osdev_type="2" gp_index="108"/>
                <object type="OSDev" name="mlx5_6" osdev_type="3" gp_index="109"/>
              </object>
            </object>
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[a6-a6]" pci_busid="0000:a2:03.0" pci_type="0604 [1000:c030] [0000:0000] 00" gp_index="110">
              <object type="PCIDev" pci_busid="0000:a6:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00" pci_link_speed="64" gp_index="111">
                <object type="OSDev" name="ib7" osdev_type="2" gp_index="112"/>
                <object type="OSDev" name="mlx5_7" osdev_type="3" gp_index="113"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
