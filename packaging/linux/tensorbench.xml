<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-safetensors">
    <comment>Safetensors checkpoint</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-pytorch-checkpoint">
    <comment>PyTorch checkpoint</comment>
    <glob pattern="*.pt"/>
    <glob pattern="*.pth"/>
    <glob pattern="*.ckpt"/>
  </mime-type>
  <mime-type type="application/x-tensorbench-report">
    <comment>Tensorbench report</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.tensorbench.json"/>
  </mime-type>
</mime-info>
