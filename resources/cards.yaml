# The cards that `tensorbench batch --target` knows. docs/cards.md explains each key, and where the figures come from.
# To change a card or add your own, write the same form in ~/.config/tensorbench/cards.yaml.

a100-40gb:
  {name: A100 40 GB, memory: 39.38 GiB, context: 640 MiB, capability: 8.0, aliases: [A100-SXM4-40GB, A100 SXM 40GB],
   fp32: 19.5, tf32: 156, half: 312, bandwidth: 1555, link: 300}
a100-80gb:
  {name: A100 80 GB, memory: 79.1 GiB, context: 640 MiB, capability: 8.0, aliases: [A100-SXM4-80GB, A100 SXM 80GB],
   fp32: 19.5, tf32: 156, half: 312, bandwidth: 2039, link: 300}
a100-40gb-pcie:
  {name: A100 40 GB PCIe, memory: 39.38 GiB, context: 640 MiB, capability: 8.0, aliases: [A100-PCIE-40GB],
   fp32: 19.5, tf32: 156, half: 312, bandwidth: 1555, link: 32}
a100-80gb-pcie:
  {name: A100 80 GB PCIe, memory: 79.1 GiB, context: 640 MiB, capability: 8.0, aliases: [A100-PCIE-80GB],
   fp32: 19.5, tf32: 156, half: 312, bandwidth: 1935, link: 32}
a800-80gb:
  {name: A800 80 GB, memory: 79.1 GiB, context: 640 MiB, capability: 8.0, aliases: [A800, A800-SXM4-80GB],
   fp32: 19.5, tf32: 156, half: 312, bandwidth: 2039, link: 200}
h100-80gb:
  {name: H100 80 GB, memory: 79.1 GiB, context: 767 MiB, capability: 9.0,
   aliases: [H100, H100 SXM, H100 SXM5, H100 80GB HBM3],
   fp32: 67, tf32: 495, half: 989, bandwidth: 3350, link: 450}
h100-pcie:
  {name: H100 PCIe, memory: 79.1 GiB, context: 670 MiB, capability: 9.0, aliases: [H100 80GB PCIe],
   fp32: 51, tf32: 378, half: 756, bandwidth: 2000, link: 64}
h100-nvl:
  {name: H100 NVL, memory: 93.0 GiB, context: 767 MiB, capability: 9.0, aliases: [H100 94GB],
   fp32: 60, tf32: 418, half: 835, bandwidth: 3900, link: 300}
h100-96gb:
  {name: H100 96 GB, memory: 94.9 GiB, context: 767 MiB, capability: 9.0,
   fp32: 67, tf32: 495, half: 989, bandwidth: 2400, link: 450}
h800:
  {name: H800, memory: 79.1 GiB, context: 767 MiB, capability: 9.0,
   fp32: 67, tf32: 495, half: 989, bandwidth: 3350, link: 200}
h20:
  {name: H20, memory: 94.9 GiB, context: 470 MiB, capability: 9.0,
   fp32: 44, tf32: 74, half: 148, bandwidth: 4000, link: 450}
h200:
  {name: H200, memory: 139.7 GiB, context: 767 MiB, capability: 9.0, aliases: [H200 SXM],
   fp32: 67, tf32: 495, half: 989, bandwidth: 4800, link: 450}
gh200:
  {name: GH200, memory: 94.5 GiB, context: 767 MiB, capability: 9.0, aliases: [GH200 480GB],
   fp32: 67, tf32: 495, half: 989, bandwidth: 4000, link: 450}
b200:
  {name: B200, memory: 178.3 GiB, context: 860 MiB, capability: 10.0,
   fp32: 75, tf32: 1100, half: 2250, bandwidth: 7700, link: 900}
a10:
  {name: A10, memory: 22.0 GiB, context: 340 MiB, capability: 8.6,
   fp32: 31.2, tf32: 62.5, half: 125, bandwidth: 600, link: 32}
a10g:
  {name: A10G, memory: 22.0 GiB, context: 370 MiB, capability: 8.6,
   fp32: 35, tf32: 35, half: 70, bandwidth: 600, link: 32}
a40:
  {name: A40, memory: 44.3 GiB, context: 390 MiB, capability: 8.6,
   fp32: 37.4, tf32: 74.8, half: 150, bandwidth: 696, link: 32}
l4:
  {name: L4, memory: 22.0 GiB, context: 280 MiB, capability: 8.9,
   fp32: 30.3, tf32: 60, half: 121, bandwidth: 300, link: 32}
l40:
  {name: L40, memory: 44.3 GiB, context: 630 MiB, capability: 8.9,
   fp32: 90.5, tf32: 90.5, half: 181, bandwidth: 864, link: 32}
l40s:
  {name: L40S, memory: 44.3 GiB, context: 630 MiB, capability: 8.9,
   fp32: 91.6, tf32: 183, half: 362, bandwidth: 864, link: 32}
t4:
  {name: T4, memory: 14912 MiB, context: 141 MiB, capability: 7.5,
   fp32: 8.1, half: 65, bandwidth: 320, link: 16}
v100-16gb:
  {name: V100 16 GB, memory: 15.7 GiB, context: 480 MiB, capability: 7.0, aliases: [V100-SXM2-16GB],
   fp32: 15.7, half: 125, bandwidth: 900, link: 150}
v100-32gb:
  {name: V100 32 GB, memory: 31.7 GiB, context: 480 MiB, capability: 7.0, aliases: [V100-SXM2-32GB],
   fp32: 15.7, half: 125, bandwidth: 900, link: 150}
v100-16gb-pcie:
  {name: V100 16 GB PCIe, memory: 15.7 GiB, context: 480 MiB, capability: 7.0, aliases: [V100-PCIE-16GB],
   fp32: 14, half: 112, bandwidth: 900, link: 16}
v100-32gb-pcie:
  {name: V100 32 GB PCIe, memory: 31.7 GiB, context: 480 MiB, capability: 7.0, aliases: [V100-PCIE-32GB],
   fp32: 14, half: 112, bandwidth: 900, link: 16}
rtx-a4000:
  {name: RTX A4000, memory: 15.6 GiB, context: 240 MiB, capability: 8.6,
   fp32: 19.2, tf32: 38.4, half: 76.7, bandwidth: 448, link: 32}
rtx-a5000:
  {name: RTX A5000, memory: 23.5 GiB, context: 300 MiB, capability: 8.6,
   fp32: 27.8, tf32: 55.6, half: 111, bandwidth: 768, link: 32}
rtx-a6000:
  {name: RTX A6000, memory: 47.4 GiB, context: 390 MiB, capability: 8.6,
   fp32: 38.7, tf32: 77.4, half: 155, bandwidth: 768, link: 32}
rtx-6000-ada:
  {name: RTX 6000 Ada, memory: 47.3 GiB, context: 630 MiB, capability: 8.9,
   fp32: 91.1, tf32: 182, half: 364, bandwidth: 960, link: 32}
rtx-pro-6000:
  {name: RTX PRO 6000, memory: 94.9 GiB, context: 820 MiB, capability: 12.0,
   aliases: [PRO 6000 Blackwell, PRO 6000 Blackwell Workstation Edition, PRO 6000 Blackwell Server Edition],
   fp32: 125, tf32: 250, half: 500, bandwidth: 1792, link: 64}
rtx-2080-ti:
  {name: RTX 2080 Ti, memory: 10.5 GiB, context: 220 MiB, capability: 7.5,
   fp32: 13.4, half: 53.8, bandwidth: 616, link: 16}
rtx-3060:
  {name: RTX 3060 12 GB, memory: 11.6 GiB, context: 150 MiB, capability: 8.6,
   fp32: 12.7, tf32: 12.7, half: 25.5, bandwidth: 360, link: 32}
rtx-3070:
  {name: RTX 3070, memory: 7.6 GiB, context: 230 MiB, capability: 8.6,
   fp32: 20.3, tf32: 20.3, half: 40.6, bandwidth: 448, link: 32}
rtx-3080:
  {name: RTX 3080 10 GB, memory: 9.6 GiB, context: 320 MiB, capability: 8.6,
   fp32: 29.8, tf32: 29.8, half: 59.5, bandwidth: 760, link: 32}
rtx-3080-ti:
  {name: RTX 3080 Ti, memory: 11.6 GiB, context: 370 MiB, capability: 8.6,
   fp32: 34.1, tf32: 34.1, half: 68.2, bandwidth: 912, link: 32}
rtx-3090:
  {name: RTX 3090, memory: 23.55 GiB, context: 380 MiB, capability: 8.6,
   fp32: 35.6, tf32: 35.6, half: 71.2, bandwidth: 936, link: 32}
rtx-3090-ti:
  {name: RTX 3090 Ti, memory: 23.5 GiB, context: 390 MiB, capability: 8.6,
   fp32: 40, tf32: 40, half: 80, bandwidth: 1008, link: 32}
rtx-4060:
  {name: RTX 4060, memory: 7.6 GiB, context: 150 MiB, capability: 8.9,
   fp32: 15.1, tf32: 15.1, half: 30.2, bandwidth: 272, link: 16}
rtx-4060-ti-8gb:
  {name: RTX 4060 Ti 8 GB, memory: 7.6 GiB, context: 180 MiB, capability: 8.9,
   fp32: 22.1, tf32: 22.1, half: 44.1, bandwidth: 288, link: 16}
rtx-4060-ti-16gb:
  {name: RTX 4060 Ti 16 GB, memory: 15.5 GiB, context: 180 MiB, capability: 8.9,
   fp32: 22.1, tf32: 22.1, half: 44.1, bandwidth: 288, link: 16}
rtx-4070:
  {name: RTX 4070, memory: 11.5 GiB, context: 230 MiB, capability: 8.9,
   fp32: 29.1, tf32: 29.1, half: 58.3, bandwidth: 504, link: 32}
rtx-4070-super:
  {name: RTX 4070 SUPER, memory: 11.5 GiB, context: 270 MiB, capability: 8.9,
   fp32: 35.5, tf32: 35.5, half: 71, bandwidth: 504, link: 32}
rtx-4070-ti:
  {name: RTX 4070 Ti, memory: 11.5 GiB, context: 290 MiB, capability: 8.9,
   fp32: 40.1, tf32: 40.1, half: 80.2, bandwidth: 504, link: 32}
rtx-4070-ti-super:
  {name: RTX 4070 Ti SUPER, memory: 15.5 GiB, context: 310 MiB, capability: 8.9,
   fp32: 44.1, tf32: 44.1, half: 88.2, bandwidth: 672, link: 32}
rtx-4080:
  {name: RTX 4080, memory: 15.55 GiB, context: 350 MiB, capability: 8.9,
   fp32: 48.7, tf32: 48.7, half: 97.5, bandwidth: 717, link: 32}
rtx-4080-super:
  {name: RTX 4080 SUPER, memory: 15.55 GiB, context: 370 MiB, capability: 8.9,
   fp32: 52.2, tf32: 52.2, half: 104, bandwidth: 736, link: 32}
rtx-4090:
  {name: RTX 4090, memory: 23.5 GiB, context: 570 MiB, capability: 8.9,
   fp32: 82.6, tf32: 82.6, half: 165, bandwidth: 1008, link: 32}
rtx-5060-ti-8gb:
  {name: RTX 5060 Ti 8 GB, memory: 7.5 GiB, context: 190 MiB, capability: 12.0,
   fp32: 23.7, tf32: 23.7, half: 47.4, bandwidth: 448, link: 32}
rtx-5060-ti-16gb:
  {name: RTX 5060 Ti 16 GB, memory: 15.4 GiB, context: 190 MiB, capability: 12.0,
   fp32: 23.7, tf32: 23.7, half: 47.4, bandwidth: 448, link: 32}
rtx-5070:
  {name: RTX 5070, memory: 11.45 GiB, context: 240 MiB, capability: 12.0,
   fp32: 30.9, tf32: 30.9, half: 61.7, bandwidth: 672, link: 64}
rtx-5070-ti:
  {name: RTX 5070 Ti, memory: 15.4 GiB, context: 330 MiB, capability: 12.0,
   fp32: 43.9, tf32: 43.9, half: 87.9, bandwidth: 896, link: 64}
rtx-5080:
  {name: RTX 5080, memory: 15.4 GiB, context: 390 MiB, capability: 12.0,
   fp32: 56.3, tf32: 56.3, half: 113, bandwidth: 960, link: 64}
rtx-5090:
  {name: RTX 5090, memory: 31.3 GiB, context: 750 MiB, capability: 12.0,
   fp32: 105, tf32: 105, half: 210, bandwidth: 1792, link: 64}
# Any other card: give its size with --memory-limit.
gpu: {name: GPU, capability: 8.0}
