// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/run_kernel.h"

#include <ATen/ops/bmm.h>
#include <ATen/ops/mm.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace tensorbench::contraction {
namespace {

at::Tensor matrices(const at::Tensor& data, std::int64_t batch, std::int64_t rows, std::int64_t columns,
                    bool isTransposed)
{
    const std::array strides{rows * columns, isTransposed ? 1 : columns, isTransposed ? rows : 1};
    const std::array shape{batch, rows, columns};
    const std::size_t skipped = batch == 1 ? 1 : 0;
    return data.as_strided(at::IntArrayRef(shape).slice(skipped), at::IntArrayRef(strides).slice(skipped));
}

} // namespace

at::Tensor runKernel(const Kernel& kernel, const at::Tensor& first, const at::Tensor& second)
{
    const std::vector<std::int64_t> sizes(kernel.sizes.begin(), kernel.sizes.end());
    if (kernel.isCopy())
        return first.view(sizes).permute(kernel.order).clone(at::MemoryFormat::Contiguous);
    const at::Tensor left = matrices(first, sizes[0], sizes[1], sizes[2], kernel.isTransposed[0]);
    const at::Tensor right = matrices(second, sizes[0], sizes[2], sizes[3], kernel.isTransposed[1]);
    if (sizes[2] == 1)
        return left.mul(right).contiguous();
    return sizes[0] == 1 ? at::mm(left, right) : at::bmm(left, right);
}

void synchronize(c10::Device device)
{
    if (!device.is_cpu())
        c10::impl::VirtualGuardImpl(device.type())
            .synchronizeDevice(std::max<c10::DeviceIndex>(device.index(), 0));
}

} // namespace tensorbench::contraction
