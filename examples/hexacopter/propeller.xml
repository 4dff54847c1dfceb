<?xml version="1.0"?>
<propeller name="11 inch" version="1.1">
  <ixx unit="KG*M2">0.00006</ixx>
  <diameter unit="IN">11</diameter>
  <numblades>2</numblades>
  <!-- Both by advance ratio: thrust falls as air flows down through the disc. -->
  <table name="C_THRUST" type="internal">
    <tableData>
      0.0  0.110
      0.2  0.102
      0.4  0.086
      0.6  0.058
      0.9  0.000
    </tableData>
  </table>
  <table name="C_POWER" type="internal">
    <tableData>
      0.0  0.050
      0.2  0.051
      0.4  0.051
      0.6  0.045
      0.9  0.015
    </tableData>
  </table>
</propeller>
