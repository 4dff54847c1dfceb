<?xml version="1.0"?>
<brushless_dc_motor name="520 rpm a volt, on four cells">
  <velocityconstant>520</velocityconstant>
  <coilresistance>0.2</coilresistance>
  <noloadcurrent>0.4</noloadcurrent>
  <maxvolts>14.8</maxvolts>
</brushless_dc_motor>
