<?xml version="1.0"?>
<!-- A made-up hexacopter of 2.2 kg. In JSBSim's structural frame x is aft, y right and z up. -->
<fdm_config name="hexacopter" version="2.0" release="PRODUCTION">
  <metrics>
    <wingarea unit="M2">0.1</wingarea>
    <wingspan unit="M">0.6</wingspan>
    <chord unit="M">0.6</chord>
  </metrics>
  <mass_balance>
    <emptywt unit="KG">2.2</emptywt>
    <ixx unit="KG*M2">0.04</ixx>
    <iyy unit="KG*M2">0.04</iyy>
    <izz unit="KG*M2">0.07</izz>
    <location name="CG" unit="M"> <x>0.01</x> <y>0</y> <z>0</z> </location>
  </mass_balance>
  <propulsion>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>-0.26</x> <y>0.15</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>1</sense>
      </thruster>
    </engine>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>0</x> <y>0.3</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>-1</sense>
      </thruster>
    </engine>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>0.26</x> <y>0.15</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>1</sense>
      </thruster>
    </engine>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>0.26</x> <y>-0.15</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>-1</sense>
      </thruster>
    </engine>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>0</x> <y>-0.3</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>1</sense>
      </thruster>
    </engine>
    <engine file="motor">
      <thruster file="propeller">
        <location unit="M"> <x>-0.26</x> <y>-0.15</y> <z>0.04</z> </location>
        <orient unit="DEG"> <roll>0</roll> <pitch>90</pitch> <yaw>0</yaw> </orient>
        <sense>-1</sense>
      </thruster>
    </engine>
  </propulsion>
  <aerodynamics>
    <axis name="DRAG">
      <function name="aero/drag">
        <product> <property>aero/qbar-area</property> <value>1.1</value> </product>
      </function>
    </axis>
    <axis name="ROLL"/>
  </aerodynamics>
</fdm_config>
